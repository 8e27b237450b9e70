from rlnlg.cli.main import main

main()
