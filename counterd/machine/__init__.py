"""The note tracker, the daemon around it, and the interfaces that drivers implement."""
