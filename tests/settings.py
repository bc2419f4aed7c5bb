"""The product's settings in a throw-away home, cut off from whatever services the shell names."""

import atexit
import os
import shutil
import tempfile

for _name in list(os.environ):
    if _name in {"DATABASE_URL", "CELERY_BROKER_URL", "EMAIL_URL"} or _name.startswith("LANEWATCH_"):
        del os.environ[_name]
os.environ["LANEWATCH_HOME"] = tempfile.mkdtemp(prefix="lanewatch-test-")
atexit.register(shutil.rmtree, os.environ["LANEWATCH_HOME"], ignore_errors=True)

from lanewatch.celery import app  # noqa: E402
from lanewatch.settings import *  # noqa: E402, F403

app.conf.update(task_always_eager=True, task_eager_propagates=True)
PASSWORD_HASHERS = ["django.contrib.auth.hashers.MD5PasswordHasher"]
WHITENOISE_AUTOREFRESH = True  # or each test client would list every static file anew
QUIET_SECONDS = 0
