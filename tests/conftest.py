"""Property tests are repeatable by default. `pytest --hypothesis-profile thorough` draws many more, and fresh, ones."""

from hypothesis import HealthCheck, settings

settings.register_profile(
    "repeatable",
    max_examples=50,
    derandomize=True,
    database=None,
    deadline=None,
    suppress_health_check=[HealthCheck.too_slow],
)
settings.register_profile("thorough", settings.get_profile("repeatable"), derandomize=False, max_examples=2000)
settings.load_profile("repeatable")
