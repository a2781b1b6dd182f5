from browser import chromium, visit  # noqa: F401
from calm_fleet import faulty  # noqa: F401
from sample_runs import eventful, hostile  # noqa: F401
