from django.db import migrations


class Migration(migrations.Migration):
    dependencies = [("ingest", "0001_initial")]
    operations = [
        # The pieces are compressed already.
        migrations.RunSQL("ALTER TABLE ingest_piece ALTER data SET STORAGE EXTERNAL", migrations.RunSQL.noop)
    ]
