"""Networks, and the one protocol that every text generator meets."""
