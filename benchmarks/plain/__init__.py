"""The programs that a user would write in place of streamnb. Each imports only what it needs."""
