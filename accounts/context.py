from typing import Any

from django.conf import settings
from django.http import HttpRequest


def ways_to_sign_in(request: HttpRequest) -> dict[str, Any]:
    """For every template."""
    providers = settings.SIGN_IN_PROVIDERS.values()
    has_rules = any(provider.rules for provider in providers)
    return {"passwords_are_on": settings.PASSWORDS, "providers": providers, "has_rules": has_rules}
