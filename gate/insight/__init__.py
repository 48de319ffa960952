"""What data and its events say: profiles, the event store, reports, models and the console."""
