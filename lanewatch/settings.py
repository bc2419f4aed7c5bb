"""Django's settings. Operators change them through the environment: see docs/operating.md."""

import os
from datetime import timedelta
from importlib.resources import files
from pathlib import Path
from urllib.parse import urlsplit

import django_stubs_ext
from environ import Env

from lanewatch import celery, home, logs  # noqa: F401  (importing the Celery app binds the tasks to it)
from lanewatch.email_url import email_settings
from lanewatch.sign_in_settings import passwords_are_on, providers_from
from lanewatch.stack import cluster

django_stubs_ext.monkeypatch()  # lets annotations such as QuerySet[Run] be evaluated

BASE_DIR = Path(__file__).resolve().parent.parent
DEBUG = False
SECRET_KEY = home.secret_key()
SITE_URL = home.site_url()
LOGGING = logs.LOGGING

_site = urlsplit(SITE_URL)
ALLOWED_HOSTS = ["127.0.0.1", "localhost", "[::1]", _site.hostname]
CSRF_TRUSTED_ORIGINS = [f"{_site.scheme}://{_site.netloc}"]
if _site.scheme == "https":  # behind a proxy that ends TLS
    SECURE_PROXY_SSL_HEADER = ("HTTP_X_FORWARDED_PROTO", "https")
    SECURE_SSL_REDIRECT = SESSION_COOKIE_SECURE = CSRF_COOKIE_SECURE = True
    SECURE_SSL_HOST = _site.netloc
    SECURE_HSTS_SECONDS = 365 * 24 * 3600
    # Whether subdomains and browsers' preload lists are bound too is for the domain's owner to say.
    SILENCED_SYSTEM_CHECKS = ["security.W005", "security.W021"]

if _database_url := os.environ.get("DATABASE_URL"):
    _database = Env.db_url_config(_database_url)
else:
    _socket = cluster.Cluster(home.home()).socket_folder()
    _database = {"NAME": cluster.NAME, "USER": cluster.NAME, "HOST": str(_socket), "PORT": 5432}
DATABASES = {
    "default": {
        "CONN_MAX_AGE": 600,
        "CONN_HEALTH_CHECKS": True,
        "DISABLE_SERVER_SIDE_CURSORS": True,  # they outlive a transaction, which a pooler's connections do not
        **_database,
        "ENGINE": "django.db.backends.postgresql",
    }
}
DEFAULT_AUTO_FIELD = "django.db.models.BigAutoField"

if _email_url := os.environ.get("EMAIL_URL"):
    globals().update(email_settings(_email_url))
else:
    EMAIL_BACKEND = "django.core.mail.backends.filebased.EmailBackend"
    EMAIL_FILE_PATH = home.folder("mail")
EMAIL_TIMEOUT = 30
DEFAULT_FROM_EMAIL = os.environ.get("LANEWATCH_FROM_EMAIL") or "Lanewatch <lanewatch@localhost>"

INSTALLED_APPS = [
    "django.contrib.auth",
    "django.contrib.contenttypes",
    "django.contrib.humanize",
    "django.contrib.messages",
    "django.contrib.postgres",
    "django.contrib.sessions",
    "django.contrib.staticfiles",
    "django.forms",
    "allauth.account",
    "allauth.socialaccount",
    "axes",
    "django_filters",
    "drf_spectacular",
    "drf_spectacular_sidecar",
    "rest_framework",
    "results",
    "advice",
    "ingest",
    "accounts",
    "notify",
    "dashboards",
]
MIDDLEWARE = [
    "lanewatch.health.answer_probes",
    "django.middleware.security.SecurityMiddleware",
    "lanewatch.failures.RefuseUnstorableText",
    "django.middleware.gzip.GZipMiddleware",
    "whitenoise.middleware.WhiteNoiseMiddleware",
    "django.contrib.sessions.middleware.SessionMiddleware",
    "django.middleware.common.CommonMiddleware",
    "django.middleware.csrf.CsrfViewMiddleware",
    "django.contrib.auth.middleware.AuthenticationMiddleware",
    "django.contrib.messages.middleware.MessageMiddleware",
    "django.middleware.clickjacking.XFrameOptionsMiddleware",
    "allauth.account.middleware.AccountMiddleware",
    "axes.middleware.AxesMiddleware",
    "accounts.known_browsers.remember_browser",
    "dashboards.security.content_security_policy",
]
ROOT_URLCONF = "lanewatch.urls"
WSGI_APPLICATION = "lanewatch.wsgi.application"
TEMPLATES = [
    {
        "BACKEND": "django.template.backends.django.DjangoTemplates",
        "DIRS": [BASE_DIR / "templates"],
        "APP_DIRS": True,
        "OPTIONS": {
            "context_processors": [
                "django.template.context_processors.request",
                "django.contrib.auth.context_processors.auth",
                "django.contrib.messages.context_processors.messages",
                "accounts.context.ways_to_sign_in",
                "dashboards.access.context",
            ]
        },
    }
]
TIME_ZONE = "UTC"
USE_I18N = False

QUIET_SECONDS = 0.25  # a pause this long ends a burst of uploads, and lets its lanes be analysed
DATA_UPLOAD_MAX_NUMBER_FILES = 1000
DATA_UPLOAD_MAX_MEMORY_SIZE = 20 * 2**20  # of JSON and forms; reports are streamed, and have their own limit

# In days; 0 keeps for ever.
KEEP_OUTPUT_DAYS = Env().int("LANEWATCH_KEEP_OUTPUT_DAYS", 90)
KEEP_BRANCH_DAYS = Env().int("LANEWATCH_KEEP_BRANCH_DAYS", 90)
KEEP_TRACKED_DAYS = Env().int("LANEWATCH_KEEP_TRACKED_DAYS", 0)

# Networks, addresses and names that a project's notifications and code host may reach although they are private.
ALLOW_PRIVATE = os.environ.get("LANEWATCH_ALLOW_PRIVATE", "").replace(",", " ").split()

LOGIN_URL = "sign-in"
LOGIN_REDIRECT_URL = LOGOUT_REDIRECT_URL = "/"
# Cookies ignore ports, so Django's default name would clash with other sites on 127.0.0.1.
SESSION_COOKIE_NAME = "lanewatch_session"
AUTH_PASSWORD_VALIDATORS = [
    {"NAME": f"django.contrib.auth.password_validation.{name}Validator"}
    for name in ("UserAttributeSimilarity", "MinimumLength", "CommonPassword", "NumericPassword")
]
PASSWORD_RESET_TIMEOUT = 24 * 3600
AUTHENTICATION_BACKENDS = ["axes.backends.AxesStandaloneBackend", "django.contrib.auth.backends.ModelBackend"]
# accounts.guessing explains how failed sign-ins are counted.
AXES_LOCKOUT_PARAMETERS = [["username", "ip_address"]]
AXES_CLIENT_IP_CALLABLE = "accounts.guessing.origin_of"
AXES_FAILURE_LIMIT = "accounts.guessing.failures_allowed"
AXES_COOLOFF_TIME = timedelta(minutes=15)
AXES_RESET_ON_SUCCESS = AXES_DISABLE_ACCESS_LOG = True
AXES_RESET_COOL_OFF_ON_FAILURE_DURING_LOCKOUT = AXES_VERBOSE = False
AXES_LOCKOUT_TEMPLATE = "accounts/locked.html"

SIGN_IN_PROVIDERS = providers_from(os.environ)
PASSWORDS = passwords_are_on(os.environ, SIGN_IN_PROVIDERS)
ACCOUNT_ADAPTER = "accounts.adapter.AccountAdapter"
ACCOUNT_FORMS = {"user_token": "accounts.forms.ResetLinkForm"}
ACCOUNT_PASSWORD_RESET_TOKEN_GENERATOR = "django.contrib.auth.tokens.PasswordResetTokenGenerator"
ACCOUNT_SESSION_REMEMBER = ACCOUNT_LOGIN_ON_PASSWORD_RESET = True
ACCOUNT_AUTHENTICATED_LOGIN_REDIRECTS = False
ACCOUNT_EMAIL_VERIFICATION = "none"  # no sign-in waits for it, since a server may send no email
ACCOUNT_EMAIL_CONFIRMATION_EXPIRE_DAYS = 1
ACCOUNT_RATE_LIMITS = {
    # Off, because they would let a stranger use up an owner's tries.
    **dict.fromkeys(("login", "login_failed", "reset_password_from_key", "change_password")),
    # Network addresses can be many, or forged, so there is also a limit on all of them together, under one key.
    "reset_password": "10/5m/ip,100/5m/key",
    "reset_mail": "1/5m/user",
    "confirm_email": "1/5m/key,5/h/user",
}
# The counts of those limits. Only far beyond this many are any dropped before their time.
CACHES = {
    "default": {
        "BACKEND": "django.core.cache.backends.db.DatabaseCache",
        "LOCATION": "dashboards_cacheentry",
        "OPTIONS": {"MAX_ENTRIES": 100_000},
    }
}
SOCIALACCOUNT_ADAPTER = "accounts.providers.adapter.ProviderAdapter"
SOCIALACCOUNT_QUERY_EMAIL = SOCIALACCOUNT_EMAIL_AUTHENTICATION_AUTO_CONNECT = True

STATIC_URL = "/static/"
STATICFILES_DIRS = [("plotly", str(files("plotly") / "package_data"))]
STORAGES = {
    "default": {"BACKEND": "django.core.files.storage.InMemoryStorage"},
    "staticfiles": {"BACKEND": "lanewatch.static.VersionedStorage"},
}
WHITENOISE_USE_FINDERS = True
WHITENOISE_MAX_AGE = 365 * 24 * 3600

REST_FRAMEWORK = {
    "DEFAULT_AUTHENTICATION_CLASSES": [
        "api.authentication.BearerAuthentication",
        "rest_framework.authentication.SessionAuthentication",
    ],
    "DEFAULT_PERMISSION_CLASSES": ["rest_framework.permissions.IsAdminUser"],
    "DEFAULT_PAGINATION_CLASS": "api.pagination.Pages",
    "DEFAULT_RENDERER_CLASSES": ["rest_framework.renderers.JSONRenderer"],
    "DEFAULT_FILTER_BACKENDS": ["django_filters.rest_framework.DjangoFilterBackend"],
    "DEFAULT_SCHEMA_CLASS": "drf_spectacular.openapi.AutoSchema",
    "URL_FORMAT_OVERRIDE": None,
    "EXCEPTION_HANDLER": "api.errors.handle",
}
SPECTACULAR_SETTINGS = {
    "TITLE": "Lanewatch API",
    "VERSION": "1",
    "SERVE_INCLUDE_SCHEMA": False,
    "SWAGGER_UI_DIST": "SIDECAR",
    "SWAGGER_UI_FAVICON_HREF": "SIDECAR",
    "REDOC_DIST": "SIDECAR",
}
