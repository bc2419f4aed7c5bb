from django.db import migrations

# Left uncompressed, a slice of these columns can be read without fetching the rest; and `cases` is compressed already.
UNCOMPRESSED = """
ALTER TABLE results_runresults ALTER milliseconds SET STORAGE EXTERNAL, ALTER failures SET STORAGE EXTERNAL;
ALTER TABLE results_roster ALTER names SET STORAGE EXTERNAL, ALTER tests SET STORAGE EXTERNAL;
ALTER TABLE results_report ALTER cases SET STORAGE EXTERNAL;
"""

RESULT_VIEW = """
CREATE VIEW lanewatch_results AS
SELECT project.slug AS project, lane.name AS lane, run.id AS run_id, run.commit, run.branch, run.pr, run.trial,
    run.started, test.id AS test_id, test.name AS test,
    (ARRAY['passed', 'failed', 'timeout', 'crashed', 'skipped', 'disabled', 'not_run'])
        [get_byte(stored.outcomes, cell.place::int - 1)] AS outcome,
    CASE WHEN get_byte(duration, 3) < 128 THEN (get_byte(duration, 0) + (get_byte(duration, 1) << 8)
        + (get_byte(duration, 2) << 16) + (get_byte(duration, 3) << 24)) / 1000.0 END::float AS seconds
FROM results_run run
JOIN results_project project ON project.id = run.project_id
JOIN results_lane lane ON lane.id = run.lane_id
CROSS JOIN LATERAL (
    -- Copied once a run, so that each cell does not fetch the arrays again.
    SELECT outcomes || '' AS outcomes, milliseconds || '' AS milliseconds, roster_id
    FROM results_runresults WHERE run_id = run.id OFFSET 0
) stored
JOIN results_roster roster ON roster.id = stored.roster_id
CROSS JOIN LATERAL unnest(roster.tests) WITH ORDINALITY cell(test_id, place)
CROSS JOIN LATERAL substring(stored.milliseconds FROM cell.place::int * 4 - 3 FOR 4) duration
JOIN results_test test ON test.id = cell.test_id
"""


class Migration(migrations.Migration):
    dependencies = [("results", "0001_initial")]
    operations = [
        migrations.RunSQL(UNCOMPRESSED, migrations.RunSQL.noop),
        migrations.RunSQL(RESULT_VIEW, "DROP VIEW lanewatch_results"),
    ]
