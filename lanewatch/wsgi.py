from django.core.wsgi import get_wsgi_application

from lanewatch.chunked import with_content_length
from lanewatch.runtime import use_settings

use_settings()
application = with_content_length(get_wsgi_application())
