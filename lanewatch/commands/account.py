import argparse

from lanewatch.errors import CommandError
from lanewatch.runtime import django_ready


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("name", help="a user name or email address")
    parser.add_argument("--administrator", action="store_true", help="also make that account an administrator")


def run(arguments: argparse.Namespace) -> int:
    with django_ready():
        from django.conf import settings
        from django.contrib.auth.models import User

        from accounts.addresses import is_verified
        from accounts.sign_in_links import way_back_in
        from accounts.users import set_administrator, user_named

        if not (user := user_named(arguments.name)):
            names = ", ".join(User.objects.filter(is_superuser=True).values_list("username", flat=True))
            hint = f"The administrators are: {names}." if names else "`lanewatch migrate` prints a link that makes one."
            raise CommandError(f"There is no account {arguments.name}. {hint}")
        if arguments.administrator:
            if arguments.name.lower() != user.username.lower() and not is_verified(user):
                raise CommandError(f"{user.username} has that address, but has not verified it. Give the user name.")
            set_administrator(user, True)
        effect = "sets a new password for" if settings.PASSWORDS else "signs in as"
        print(f"This link {effect} {user.username}, once:")
        print(way_back_in(user))
    return 0
