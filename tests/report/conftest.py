from tests.toy import config, trained  # noqa: F401 (fixtures)
