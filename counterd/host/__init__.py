"""What other equipment sees of the machine: SSP, the control port and receipts."""
