"""An evalhawk store on PostgreSQL."""
