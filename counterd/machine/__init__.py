"""The machine's logic, the daemon around it, and the interfaces that drivers implement."""
