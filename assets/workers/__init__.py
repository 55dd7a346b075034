"""Converting, embedding and model requests in other processes."""

from assets.workers.pool import Pool
from wiki_build.pipeline.workers import Workers
from wiki_build.settings import WorkerSettings, broker_url


def workers_for(settings: WorkerSettings) -> Workers:
    if settings.executor == "celery":
        broker_url()  # First, since it says so if Celery is not installed.
        from assets.workers.cluster import Cluster

        return Cluster(settings)
    return Pool(settings) if settings.executor == "processes" else Workers()
