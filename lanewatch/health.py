from django.db import Error, connection
from django.http import HttpRequest, HttpResponse


def healthz(request: HttpRequest) -> HttpResponse:
    try:
        with connection.cursor() as cursor:
            cursor.execute("SELECT FROM ingest_upload LIMIT 0")  # reachable, and migrated
    except Error:
        return HttpResponse("The database is not ready.\n", "text/plain", 503)
    return HttpResponse("ok\n", "text/plain")
