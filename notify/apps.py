from django.apps import AppConfig


class NotifyConfig(AppConfig):
    name = "notify"

    def ready(self) -> None:
        import notify.codehost.receivers
        import notify.codehost.tasks
        import notify.receivers  # connects its receivers
        import notify.rules.tasks  # noqa: F401  (registers its task and its models)
