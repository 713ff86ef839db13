"""The wire schemas: what streamnb reads from a record, and what it writes to one."""

from streamnb.messages.records import Cause, Fault, Records

__all__ = ["Cause", "Fault", "Records"]
