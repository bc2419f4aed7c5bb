from django.core.wsgi import get_wsgi_application

from lanewatch.runtime import use_settings

use_settings()
application = get_wsgi_application()
