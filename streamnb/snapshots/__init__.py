"""Where workers keep their snapshots: Redis, and a directory if one is set."""

from streamnb.snapshots.copies import Listing, Saved, Snapshots
from streamnb.snapshots.store import Entry, StoreError

__all__ = ["Entry", "Listing", "Saved", "Snapshots", "StoreError"]
