"""Under /api/v1/projects/SLUG/."""

from django.urls import path

from ingest import api, status

urlpatterns = [
    path("uploads/", api.Uploads.as_view()),
    path("uploads/<int:pk>/", api.OneUpload.as_view()),
    path("status/", status.Status.as_view()),
]
