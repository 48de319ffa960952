"""An embedded copy of event logs, which can always be made again from them."""

from gate.insight.store.database import Store, Stream

__all__ = ["Store", "Stream"]
