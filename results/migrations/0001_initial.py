import django.contrib.postgres.fields
import django.contrib.postgres.indexes
import django.db.models.deletion
import django.utils.timezone
from django.conf import settings
from django.db import migrations, models


class Migration(migrations.Migration):
    initial = True

    dependencies = [
        migrations.swappable_dependency(settings.AUTH_USER_MODEL),
    ]

    operations = [
        migrations.CreateModel(
            name="Lane",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("name", models.CharField(max_length=100)),
                ("architecture", models.CharField(blank=True, max_length=40)),
                (
                    "accelerator",
                    models.CharField(blank=True, help_text='Such as "cuda", or "none" for a CPU lane.', max_length=40),
                ),
                ("coverage", models.BooleanField(default=False)),
                (
                    "reference",
                    models.CharField(blank=True, help_text="The lane that this one should match.", max_length=100),
                ),
                ("branch", models.CharField(blank=True, help_text="The branch that verdicts rest on.", max_length=200)),
                (
                    "default_limit",
                    models.FloatField(blank=True, help_text="Seconds, for tests that set no TIMEOUT.", null=True),
                ),
                ("retired", models.BooleanField(default=False)),
                ("thinned", models.BooleanField(default=False)),
                ("tracked_branch", models.CharField(max_length=200, null=True)),
                ("compared_with", models.CharField(blank=True, max_length=100)),
                ("facts", models.JSONField(default=dict)),
                ("last_run_at", models.DateTimeField(null=True)),
                ("due_at", models.DateTimeField(null=True)),
                ("tests", models.PositiveIntegerField(default=0)),
                ("tests_with_limit", models.PositiveIntegerField(default=0)),
                ("warnings", models.JSONField(default=list)),
                ("changes", models.BigIntegerField(default=0)),
                ("stale_since", models.DateTimeField(null=True)),
                ("oldest_change", models.DateTimeField(null=True)),
                ("refresh_tries", models.PositiveSmallIntegerField(default=0)),
            ],
            options={
                "ordering": ["name"],
            },
        ),
        migrations.CreateModel(
            name="Project",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("slug", models.SlugField(unique=True)),
                ("name", models.CharField(max_length=100)),
                (
                    "public",
                    models.BooleanField(
                        default=False, help_text="Anyone may read it. Changes still need a maintainer."
                    ),
                ),
                ("simulated", models.BooleanField(default=False)),
                (
                    "default_branch",
                    models.CharField(blank=True, help_text="Empty: main, master, develop or trunk.", max_length=200),
                ),
                ("repository_url", models.URLField(blank=True, help_text="For links to commits and source files.")),
                ("policy", models.JSONField(blank=True, default=dict)),
                (
                    "auto_quarantine_cap",
                    models.PositiveIntegerField(
                        default=0,
                        help_text="How many tests Lanewatch may keep in quarantine by itself. 0 turns this off.",
                    ),
                ),
                (
                    "auto_release",
                    models.BooleanField(default=False, help_text="Release quarantined tests once they are proved fit."),
                ),
                ("created_at", models.DateTimeField(auto_now_add=True)),
            ],
        ),
        migrations.CreateModel(
            name="Run",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("key", models.CharField(blank=True, max_length=300)),
                ("commit", models.CharField(blank=True, max_length=200)),
                ("branch", models.CharField(blank=True, max_length=200)),
                ("pr", models.CharField(blank=True, max_length=200)),
                ("trial", models.BooleanField(default=False)),
                ("started", models.DateTimeField()),
                ("committed", models.DateTimeField(null=True)),
                ("received_at", models.DateTimeField(default=django.utils.timezone.now)),
                ("at", models.DateTimeField()),
                ("merged", models.BooleanField(default=False)),
                ("counts", models.JSONField(default=dict)),
                ("retried", models.PositiveIntegerField(default=0)),
                ("seconds", models.FloatField(default=0)),
                ("incomplete", models.CharField(blank=True, max_length=200)),
                ("architecture", models.CharField(blank=True, max_length=40)),
                ("host", models.CharField(blank=True, max_length=200)),
                ("url", models.TextField(blank=True)),
                ("facts", models.JSONField(default=dict)),
                ("errors", models.JSONField(default=list)),
                ("default_limit", models.FloatField(null=True)),
                ("outage", models.BooleanField(default=False)),
            ],
        ),
        migrations.CreateModel(
            name="Snapshot",
            fields=[
                (
                    "lane",
                    models.OneToOneField(
                        on_delete=django.db.models.deletion.CASCADE,
                        primary_key=True,
                        serialize=False,
                        to="results.lane",
                    ),
                ),
                ("frame", models.BinaryField()),
                ("signature", models.TextField()),
                ("waits_on_peers", models.BooleanField()),
            ],
        ),
        migrations.CreateModel(
            name="Output",
            fields=[
                ("id", models.BigIntegerField(primary_key=True, serialize=False)),
                ("packed", models.BinaryField()),
                ("seen_on", models.DateField()),
                (
                    "project",
                    models.ForeignKey(
                        db_constraint=False,
                        db_index=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="+",
                        to="results.project",
                    ),
                ),
            ],
        ),
        migrations.AddField(
            model_name="lane",
            name="project",
            field=models.ForeignKey(
                on_delete=django.db.models.deletion.CASCADE, related_name="lanes", to="results.project"
            ),
        ),
        migrations.CreateModel(
            name="IntendedExclusion",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                (
                    "match",
                    models.CharField(
                        choices=[("name", "Name"), ("pattern", "Pattern"), ("label", "Label")], max_length=10
                    ),
                ),
                ("value", models.TextField()),
                ("reason", models.TextField(blank=True, max_length=2000)),
                (
                    "lane",
                    models.ForeignKey(
                        blank=True,
                        null=True,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="+",
                        to="results.lane",
                    ),
                ),
                (
                    "project",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="intended_exclusions",
                        to="results.project",
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Roster",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("digest", models.BigIntegerField()),
                ("shortcut", models.BigIntegerField(db_index=True, null=True)),
                ("names", django.contrib.postgres.fields.ArrayField(base_field=models.IntegerField(), size=None)),
                ("tests", django.contrib.postgres.fields.ArrayField(base_field=models.IntegerField(), size=None)),
                ("newest_name", models.IntegerField()),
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
            name="RunResults",
            fields=[
                (
                    "run",
                    models.OneToOneField(
                        on_delete=django.db.models.deletion.CASCADE,
                        primary_key=True,
                        related_name="results",
                        serialize=False,
                        to="results.run",
                    ),
                ),
                ("outcomes", models.BinaryField()),
                ("milliseconds", models.BinaryField()),
                ("attempts", models.BinaryField()),
                ("failures", models.BinaryField()),
                ("skips", models.BinaryField()),
                ("inventoried", models.JSONField(default=list)),
            ],
        ),
        migrations.AddField(
            model_name="run",
            name="lane",
            field=models.ForeignKey(
                db_index=False, on_delete=django.db.models.deletion.CASCADE, related_name="runs", to="results.lane"
            ),
        ),
        migrations.AddField(
            model_name="run",
            name="project",
            field=models.ForeignKey(
                db_index=False, on_delete=django.db.models.deletion.CASCADE, related_name="runs", to="results.project"
            ),
        ),
        migrations.CreateModel(
            name="Report",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("fingerprint", models.BigIntegerField(db_index=True)),
                ("occasion", models.BigIntegerField(db_index=True, null=True)),
                ("format", models.CharField(max_length=20)),
                (
                    "holds",
                    models.CharField(
                        choices=[("results", "Results"), ("inventory", "Inventory"), ("facts", "Facts")], max_length=10
                    ),
                ),
                ("filename", models.CharField(blank=True, max_length=300)),
                ("source", models.CharField(blank=True, max_length=200)),
                ("shard", models.PositiveIntegerField(default=1)),
                ("shards", models.PositiveIntegerField(default=1)),
                ("attempt", models.PositiveIntegerField(default=1)),
                ("partial", models.BooleanField(default=False)),
                ("started", models.DateTimeField()),
                ("own_start", models.DateTimeField(null=True)),
                ("received_at", models.DateTimeField()),
                ("about", models.JSONField(default=dict)),
                ("counts", models.JSONField(default=dict)),
                ("cases", models.BinaryField()),
                (
                    "roster",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.DO_NOTHING, related_name="+", to="results.roster"
                    ),
                ),
                (
                    "run",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE, related_name="reports", to="results.run"
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Scan",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("flag", models.CharField(max_length=200)),
                ("lane_was_named", models.BooleanField(default=False)),
                (
                    "lane",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE, related_name="scans", to="results.lane"
                    ),
                ),
                (
                    "project",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE, related_name="scans", to="results.project"
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Test",
            fields=[
                ("id", models.AutoField(primary_key=True, serialize=False)),
                ("key", models.BigIntegerField()),
                ("name", models.TextField()),
                ("family", models.TextField(blank=True)),
                ("suite", models.TextField(blank=True)),
                ("parameter", models.TextField(blank=True)),
                ("origin", models.TextField(blank=True)),
                ("file", models.TextField(blank=True)),
                ("line", models.IntegerField(null=True)),
                ("labels", models.TextField(blank=True)),
                ("placeholder", models.BooleanField(default=False)),
                (
                    "project",
                    models.ForeignKey(
                        db_constraint=False,
                        db_index=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="tests",
                        to="results.project",
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="ScanEvent",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("commit", models.CharField(max_length=64)),
                ("at", models.DateTimeField()),
                ("subject", models.TextField(blank=True)),
                (
                    "change",
                    models.CharField(
                        choices=[
                            ("excluded", "Excluded"),
                            ("returned", "Returned"),
                            ("dropped", "Dropped"),
                            ("moved", "Moved"),
                            ("timeout", "Timeout"),
                        ],
                        max_length=10,
                    ),
                ),
                ("file", models.TextField(blank=True)),
                ("line", models.IntegerField(null=True)),
                ("condition", models.TextField(blank=True)),
                ("old", models.FloatField(null=True)),
                ("new", models.FloatField(null=True)),
                (
                    "scan",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE, related_name="events", to="results.scan"
                    ),
                ),
                (
                    "test",
                    models.ForeignKey(on_delete=django.db.models.deletion.CASCADE, related_name="+", to="results.test"),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Reply",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("action", models.CharField(max_length=15)),
                ("fingerprint", models.TextField()),
                ("until", models.DateTimeField(null=True)),
                (
                    "lane",
                    models.ForeignKey(on_delete=django.db.models.deletion.CASCADE, related_name="+", to="results.lane"),
                ),
                (
                    "test",
                    models.ForeignKey(on_delete=django.db.models.deletion.CASCADE, related_name="+", to="results.test"),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Recommendation",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("name", models.TextField()),
                (
                    "action",
                    models.CharField(
                        choices=[
                            ("disable", "disable"),
                            ("re-enable", "re-enable"),
                            ("raise-timeout", "raise-timeout"),
                            ("fix", "fix"),
                            ("trial", "trial"),
                        ],
                        max_length=15,
                    ),
                ),
                ("opened_at", models.DateTimeField()),
                ("reason", models.TextField()),
                ("priority", models.FloatField()),
                ("group", models.TextField()),
                ("fingerprint", models.TextField()),
                ("mode", models.CharField(blank=True, max_length=4)),
                ("timeout", models.FloatField(null=True)),
                ("runs_nowhere", models.BooleanField(default=False)),
                ("clean_runs", models.IntegerField(default=0)),
                ("clean_runs_needed", models.IntegerField(default=0)),
                ("steps", models.TextField(blank=True)),
                ("paste", models.TextField(blank=True)),
                (
                    "lane",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE, related_name="%(class)ss", to="results.lane"
                    ),
                ),
                (
                    "test",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE, related_name="%(class)ss", to="results.test"
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="RaisedLimit",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("seconds", models.FloatField()),
                ("created_at", models.DateTimeField(auto_now=True)),
                (
                    "lane",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE, related_name="raised_limits", to="results.lane"
                    ),
                ),
                (
                    "test",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE, related_name="raised_limits", to="results.test"
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Quarantine",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("name", models.TextField()),
                ("mode", models.CharField(choices=[("skip", "Skip"), ("mute", "Mute")], default="skip", max_length=4)),
                ("reason", models.TextField(max_length=2000)),
                ("owner", models.CharField(blank=True, max_length=200)),
                ("ticket", models.CharField(blank=True, max_length=500)),
                ("review_on", models.DateField(blank=True, null=True)),
                ("rate", models.FloatField(null=True)),
                ("automatic", models.BooleanField(default=False)),
                ("created_by", models.CharField(max_length=200)),
                ("created_at", models.DateTimeField(default=django.utils.timezone.now)),
                ("released_at", models.DateTimeField(null=True)),
                (
                    "lane",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="quarantines",
                        to="results.lane",
                    ),
                ),
                (
                    "project",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE, related_name="quarantines", to="results.project"
                    ),
                ),
                (
                    "test",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE, related_name="quarantines", to="results.test"
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Name",
            fields=[
                ("id", models.AutoField(primary_key=True, serialize=False)),
                ("digest", models.BigIntegerField()),
                ("description", models.BigIntegerField()),
                ("runner", models.TextField()),
                ("source", models.TextField(blank=True)),
                ("directory", models.TextField(blank=True)),
                ("twin", models.IntegerField()),
                ("exact", models.TextField()),
                ("shown", models.TextField(blank=True)),
                ("gtest_name", models.TextField(blank=True)),
                (
                    "project",
                    models.ForeignKey(
                        db_constraint=False,
                        db_index=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="+",
                        to="results.project",
                    ),
                ),
                (
                    "test",
                    models.ForeignKey(
                        db_constraint=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="names",
                        to="results.test",
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="LimitChange",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("at", models.DateTimeField()),
                ("commit", models.TextField(blank=True)),
                ("old", models.FloatField(null=True)),
                ("new", models.FloatField(null=True)),
                ("scanned", models.BooleanField(default=False)),
                (
                    "lane",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="limit_changes",
                        to="results.lane",
                    ),
                ),
                (
                    "test",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="limit_changes",
                        to="results.test",
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Finding",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("name", models.TextField()),
                (
                    "kind",
                    models.CharField(
                        choices=[("flaky", "flaky"), ("broken", "broken"), ("timeout", "timeout"), ("hang", "hang")],
                        max_length=10,
                    ),
                ),
                ("opened_at", models.DateTimeField()),
                ("closed_at", models.DateTimeField(null=True)),
                ("summary", models.TextField()),
                ("since", models.DateTimeField()),
                ("since_commit", models.TextField(blank=True)),
                ("last_good_commit", models.TextField(blank=True)),
                ("strip", models.TextField(blank=True)),
                ("runs", models.IntegerField(default=0)),
                ("failures", models.IntegerField(default=0)),
                ("rate", models.FloatField(null=True)),
                ("rate_low", models.FloatField(null=True)),
                ("rate_high", models.FloatField(null=True)),
                ("red_runs", models.IntegerField(default=0)),
                ("minutes_lost", models.FloatField(default=0)),
                ("cost", models.FloatField(default=0)),
                ("cause", models.BigIntegerField(default=0)),
                ("headline", models.TextField(blank=True)),
                ("host", models.TextField(blank=True)),
                ("relapsed", models.BooleanField(default=False)),
                ("limit", models.FloatField(null=True)),
                ("limit_origin", models.CharField(default="unknown", max_length=10)),
                ("median", models.FloatField(null=True)),
                ("p95", models.FloatField(null=True)),
                ("pressure", models.FloatField(null=True)),
                ("timeout_chance", models.FloatField(null=True)),
                ("crosses_on", models.DateField(null=True)),
                ("step_commit", models.TextField(blank=True)),
                ("step_ratio", models.FloatField(null=True)),
                ("slowdown", models.FloatField(null=True)),
                (
                    "lane",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE, related_name="%(class)ss", to="results.lane"
                    ),
                ),
                (
                    "test",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE, related_name="%(class)ss", to="results.test"
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Exclusion",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("name", models.TextField()),
                (
                    "how",
                    models.CharField(
                        choices=[
                            ("absent", "absent"),
                            ("disabled", "disabled"),
                            ("skipped", "skipped"),
                            ("quarantined", "quarantined"),
                        ],
                        max_length=12,
                    ),
                ),
                ("since", models.DateTimeField()),
                ("since_commit", models.TextField(blank=True)),
                ("until", models.DateTimeField(null=True)),
                ("until_commit", models.TextField(blank=True)),
                ("returned", models.BooleanField(default=False)),
                ("before", models.TextField(blank=True)),
                ("rate_before", models.FloatField(null=True)),
                ("passes_elsewhere", models.BooleanField(default=False)),
                ("runs_nowhere", models.BooleanField(default=False)),
                ("clean_runs", models.IntegerField(default=0)),
                ("clean_runs_needed", models.IntegerField(default=0)),
                ("reason", models.TextField(blank=True)),
                ("intended", models.BooleanField(default=False)),
                ("scanned", models.BooleanField(default=False)),
                ("file", models.TextField(blank=True)),
                ("line", models.IntegerField(null=True)),
                ("condition", models.TextField(blank=True)),
                (
                    "lane",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE, related_name="%(class)ss", to="results.lane"
                    ),
                ),
                (
                    "test",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE, related_name="%(class)ss", to="results.test"
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Decision",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("actor", models.CharField(max_length=200)),
                ("verb", models.CharField(max_length=40)),
                ("detail", models.TextField(blank=True)),
                ("at", models.DateTimeField(auto_now_add=True)),
                (
                    "lane",
                    models.ForeignKey(
                        null=True, on_delete=django.db.models.deletion.SET_NULL, related_name="+", to="results.lane"
                    ),
                ),
                (
                    "project",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="decisions",
                        to="results.project",
                    ),
                ),
                (
                    "test",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="decisions",
                        to="results.test",
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Token",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("name", models.CharField(max_length=100)),
                ("digest", models.CharField(max_length=64, unique=True)),
                ("hint", models.CharField(max_length=10)),
                (
                    "scopes",
                    django.contrib.postgres.fields.ArrayField(
                        base_field=models.CharField(
                            choices=[("upload", "Upload"), ("read", "Read"), ("manage", "Manage")], max_length=10
                        ),
                        size=None,
                    ),
                ),
                ("created_at", models.DateTimeField(auto_now_add=True)),
                ("used_on", models.DateField(null=True)),
                ("revoked_at", models.DateTimeField(null=True)),
                (
                    "project",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE, related_name="tokens", to="results.project"
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="LaneWeek",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("monday", models.DateField()),
                ("tests", models.IntegerField(null=True)),
                ("flaky", models.IntegerField(null=True)),
                ("broken", models.IntegerField(null=True)),
                ("pressured", models.IntegerField(null=True)),
                ("added", models.IntegerField(default=0)),
                ("returned", models.IntegerField(default=0)),
                ("excluded", models.IntegerField(default=0)),
                ("share", models.FloatField(null=True)),
                ("median_age_days", models.FloatField(null=True)),
                (
                    "lane",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="weeks",
                        to="results.lane",
                    ),
                ),
            ],
            options={
                "constraints": [models.UniqueConstraint(fields=("lane", "monday"), name="one_point_per_week")],
            },
        ),
        migrations.CreateModel(
            name="Membership",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("role", models.CharField(choices=[("viewer", "Viewer"), ("maintainer", "Maintainer")], max_length=10)),
                (
                    "user",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="memberships",
                        to=settings.AUTH_USER_MODEL,
                    ),
                ),
                (
                    "project",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE, related_name="memberships", to="results.project"
                    ),
                ),
            ],
            options={
                "constraints": [models.UniqueConstraint(fields=("project", "user"), name="one_membership")],
            },
        ),
        migrations.CreateModel(
            name="LimitSet",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("digest", models.BigIntegerField()),
                ("limits", models.BinaryField()),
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
                "constraints": [models.UniqueConstraint(fields=("project", "digest"), name="one_limit_set_per_digest")],
            },
        ),
        migrations.AddConstraint(
            model_name="lane",
            constraint=models.UniqueConstraint(fields=("project", "name"), name="one_lane_per_name"),
        ),
        migrations.AddConstraint(
            model_name="roster",
            constraint=models.UniqueConstraint(fields=("project", "digest"), name="one_roster_per_digest"),
        ),
        migrations.AddField(
            model_name="runresults",
            name="inventory",
            field=models.ForeignKey(
                null=True, on_delete=django.db.models.deletion.DO_NOTHING, related_name="+", to="results.roster"
            ),
        ),
        migrations.AddField(
            model_name="runresults",
            name="limit_set",
            field=models.ForeignKey(
                null=True, on_delete=django.db.models.deletion.DO_NOTHING, related_name="+", to="results.limitset"
            ),
        ),
        migrations.AddField(
            model_name="runresults",
            name="roster",
            field=models.ForeignKey(
                on_delete=django.db.models.deletion.DO_NOTHING, related_name="+", to="results.roster"
            ),
        ),
        migrations.AddIndex(
            model_name="run",
            index=models.Index(fields=["lane", "at", "started"], name="results_run_lane_id_2ffeac_idx"),
        ),
        migrations.AddIndex(
            model_name="run",
            index=models.Index(fields=["lane", "branch", "at", "started"], name="results_run_lane_id_000d55_idx"),
        ),
        migrations.AddIndex(
            model_name="run",
            index=models.Index(fields=["lane", "started"], name="results_run_lane_id_73f65b_idx"),
        ),
        migrations.AddIndex(
            model_name="run",
            index=models.Index(fields=["lane", "key"], name="results_run_lane_id_1be18b_idx"),
        ),
        migrations.AddIndex(
            model_name="run",
            index=models.Index(condition=models.Q(("trial", True)), fields=["lane", "at"], name="trial_runs"),
        ),
        migrations.AddIndex(
            model_name="run",
            index=models.Index(fields=["project", "commit"], name="results_run_project_056848_idx"),
        ),
        migrations.AddIndex(
            model_name="run",
            index=models.Index(fields=["project", "started"], name="results_run_project_143b12_idx"),
        ),
        migrations.AddIndex(
            model_name="run",
            index=models.Index(condition=models.Q(("merged", False)), fields=["project"], name="unmerged_runs"),
        ),
        migrations.AddConstraint(
            model_name="scan",
            constraint=models.UniqueConstraint(fields=("project", "flag"), name="one_scan_per_flag"),
        ),
        migrations.AddIndex(
            model_name="test",
            index=models.Index(fields=["project", "key"], name="results_tes_project_ca6703_idx"),
        ),
        migrations.AddIndex(
            model_name="test",
            index=models.Index(condition=models.Q(("placeholder", True)), fields=["id"], name="placeholder_tests"),
        ),
        migrations.AddConstraint(
            model_name="scanevent",
            constraint=models.UniqueConstraint(fields=("scan", "commit", "test", "change"), name="one_scan_event"),
        ),
        migrations.AddConstraint(
            model_name="reply",
            constraint=models.UniqueConstraint(fields=("lane", "test", "action"), name="one_reply_per_action"),
        ),
        migrations.AddConstraint(
            model_name="recommendation",
            constraint=models.UniqueConstraint(fields=("lane", "test"), name="one_action_per_test_and_lane"),
        ),
        migrations.AddConstraint(
            model_name="raisedlimit",
            constraint=models.UniqueConstraint(fields=("lane", "test"), name="one_raise_per_test_and_lane"),
        ),
        migrations.AddIndex(
            model_name="name",
            index=django.contrib.postgres.indexes.HashIndex(fields=["exact"], name="results_nam_exact_eac3f6_hash"),
        ),
        migrations.AddConstraint(
            model_name="name",
            constraint=models.UniqueConstraint(fields=("project", "digest"), name="one_name_per_digest"),
        ),
        migrations.AddIndex(
            model_name="limitchange",
            index=models.Index(fields=["lane", "at"], name="results_lim_lane_id_3693cf_idx"),
        ),
        migrations.AddIndex(
            model_name="finding",
            index=models.Index(fields=["lane", "closed_at"], name="results_fin_lane_id_04813f_idx"),
        ),
        migrations.AddIndex(
            model_name="exclusion",
            index=models.Index(fields=["lane", "until"], name="results_exc_lane_id_5c47eb_idx"),
        ),
        migrations.AddIndex(
            model_name="decision",
            index=models.Index(fields=["project", "at"], name="results_dec_project_0bc065_idx"),
        ),
    ]
