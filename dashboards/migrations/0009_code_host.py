import secrets

import django.contrib.postgres.fields
import django.db.models.deletion
import django.utils.timezone
from django.db import migrations, models

import notify.outgoing.encryption


class Migration(migrations.Migration):
    dependencies = [
        ("dashboards", "0008_signing_in"),
        ("results", "0026_owners"),
    ]

    operations = [
        migrations.CreateModel(
            name="CodeHost",
            fields=[
                (
                    "project",
                    models.OneToOneField(
                        on_delete=django.db.models.deletion.CASCADE,
                        primary_key=True,
                        related_name="+",
                        serialize=False,
                        to="results.project",
                    ),
                ),
                (
                    "kind",
                    models.CharField(
                        choices=[("github", "GitHub"), ("gitlab", "GitLab"), ("gitea", "Gitea")],
                        default="github",
                        max_length=10,
                    ),
                ),
                ("address", models.CharField(max_length=200)),
                ("repository", models.CharField(max_length=200)),
                ("repository_id", models.BigIntegerField(null=True)),
                ("token", notify.outgoing.encryption.EncryptedField()),
                ("account", models.CharField(blank=True, max_length=300)),
                ("comments", models.BooleanField(default=True)),
                ("statuses", models.BooleanField(default=True)),
                (
                    "tickets",
                    models.CharField(
                        choices=[
                            ("request", "When somebody asks for one"),
                            ("quarantine", "When somebody asks, and with each quarantine"),
                            ("never", "Never"),
                        ],
                        default="request",
                        max_length=10,
                    ),
                ),
                ("saved_at", models.DateTimeField(default=django.utils.timezone.now)),
                ("not_before", models.DateTimeField(default=django.utils.timezone.now)),
                ("failures", models.PositiveIntegerField(default=0)),
                ("error", models.TextField(blank=True)),
            ],
        ),
        migrations.CreateModel(
            name="Ticket",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("due_at", models.DateTimeField(default=django.utils.timezone.now, null=True)),
                ("not_before", models.DateTimeField(default=django.utils.timezone.now)),
                ("failures", models.PositiveIntegerField(default=0)),
                ("error", models.TextField(blank=True)),
                ("key", models.CharField(default=secrets.token_hex, max_length=64)),
                (
                    "state",
                    models.CharField(
                        choices=[
                            ("waiting", "Waiting"),
                            ("open", "Open"),
                            ("closing", "Closing"),
                            ("closed", "Closed"),
                            ("closed-by-hand", "Closed By Hand"),
                            ("deleted", "Deleted"),
                        ],
                        default="waiting",
                        max_length=20,
                    ),
                ),
                ("asked_by", models.CharField(max_length=200)),
                ("asked_at", models.DateTimeField(default=django.utils.timezone.now)),
                ("first_tried_at", models.DateTimeField(null=True)),
                ("opened_at", models.DateTimeField(null=True)),
                ("place", models.TextField(blank=True)),
                ("number", models.BigIntegerField(null=True)),
                ("url", models.TextField(blank=True)),
                (
                    "linked_entries",
                    django.contrib.postgres.fields.ArrayField(
                        base_field=models.BigIntegerField(), default=list, size=None
                    ),
                ),
                (
                    "project",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="+",
                        to="results.project",
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="TicketSubject",
            fields=[
                (
                    "problem",
                    models.OneToOneField(
                        on_delete=django.db.models.deletion.CASCADE,
                        primary_key=True,
                        related_name="+",
                        serialize=False,
                        to="results.problem",
                    ),
                ),
                (
                    "ticket",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE, related_name="subjects", to="dashboards.ticket"
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="PullRequestPost",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("due_at", models.DateTimeField(default=django.utils.timezone.now, null=True)),
                ("not_before", models.DateTimeField(default=django.utils.timezone.now)),
                ("failures", models.PositiveIntegerField(default=0)),
                ("error", models.TextField(blank=True)),
                ("number", models.IntegerField()),
                ("head", models.CharField(blank=True, max_length=200)),
                ("comment_id", models.BigIntegerField(null=True)),
                ("status", models.TextField(blank=True)),
                ("reported_at", models.DateTimeField(default=django.utils.timezone.now)),
                (
                    "project",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="+",
                        to="results.project",
                    ),
                ),
            ],
            options={
                "constraints": [
                    models.UniqueConstraint(fields=("project", "number"), name="one_post_per_pull_request")
                ],
            },
        ),
        migrations.AddIndex(
            model_name="ticket",
            index=models.Index(fields=["project", "due_at"], name="tickets_by_turn"),
        ),
    ]
