from django.urls import path

from dashboards.report import views

urlpatterns = [
    path("p/<slug:slug>/report/", views.preview, name="report"),
    path("p/<slug:slug>/report/email/", views.body, name="report-body"),
    path("p/<slug:slug>/report/test/", views.send_test, name="report-test"),
    path("unsubscribe/<slug:key>/", views.unsubscribe, name="unsubscribe"),
]
