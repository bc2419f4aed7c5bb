from django.urls import include, path

from dashboards.settings import code_host, general, lanes, members, notifications, policy, report, tokens

pages = [
    path("", general.general, name="settings"),
    path("delete/", general.delete, name="delete-project"),
    path("members/", members.members, name="settings-members"),
    path("members/<int:pk>/", members.member, name="change-member"),
    path("members/invitations/<int:pk>/withdraw/", members.withdraw, name="withdraw-invitation"),
    path("tokens/", tokens.tokens, name="settings-tokens"),
    path("tokens/<int:pk>/revoke/", tokens.revoke, name="revoke-token"),
    path("lanes/", lanes.lanes, name="settings-lanes"),
    path("lanes/<str:name>/", lanes.lane, name="settings-lane"),
    path("lanes/<str:name>/delete/", lanes.delete, name="delete-lane"),
    path("scans/<int:pk>/delete/", lanes.remove_scan, name="delete-scan"),
    path("code-host/", code_host.code_host, name="settings-code-host"),
    path("code-host/check/", code_host.check, name="check-code-host"),
    path("code-host/disconnect/", code_host.disconnect, name="disconnect-code-host"),
    path("policy/", policy.policy, name="settings-policy"),
    path("notifications/", notifications.rules, name="settings-notifications"),
    path("notifications/<int:pk>/", notifications.rule, name="settings-notification"),
    path("notifications/<int:pk>/test/", notifications.send_test, name="test-notification"),
    path("notifications/<int:pk>/delete/", notifications.delete, name="delete-notification"),
    path("report/", report.report, name="settings-report"),
    path("report/recipients/<int:pk>/remove/", report.remove, name="remove-recipient"),
]

urlpatterns = [
    path("projects/new/", general.new_project, name="new-project"),
    path("p/<slug:slug>/settings/", include(pages)),
]
