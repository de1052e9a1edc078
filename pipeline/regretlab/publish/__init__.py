"""The tables that exist only for the published file."""
