"""Where mongod's slot-based engine answers differently from its classic one."""
