"""Tickets on the project's code host."""

from django.db.models import Q, QuerySet
from django_filters import rest_framework as filters
from drf_spectacular.utils import extend_schema
from rest_framework import serializers
from rest_framework.exceptions import APIException, NotFound
from rest_framework.generics import ListAPIView, get_object_or_404
from rest_framework.request import Request
from rest_framework.response import Response

from advice.problems import touches
from api.access import ProjectView, TriageView
from api.filters import OwnerFilter
from notify.codehost.models import Ticket, TicketSubject
from notify.codehost.tickets.asking import NoTicketError, ask_for_ticket, tickets_of


class TicketSerializer(serializers.ModelSerializer[Ticket]):
    state = serializers.CharField(help_text=f"{', '.join(Ticket.State.values)}; as Lanewatch last saw it.")
    problems = serializers.ListField(source="problem_ids", child=serializers.IntegerField())
    url = serializers.CharField(help_text="Empty while it is waiting.")

    class Meta:
        model = Ticket
        fields = ["id", "problems", "state", "number", "url", "asked_by", "asked_at", "opened_at"]


class TicketFilter(OwnerFilter):
    state = filters.ChoiceFilter(choices=Ticket.State.choices)

    def belongs_to(self, owner: str) -> Q:
        problems = self._project.problems.filter(touches(super().belongs_to(owner)))
        return Q(id__in=TicketSubject.objects.filter(problem__in=problems).values("ticket"))


class TicketRefusedError(APIException):
    status_code = 409


class Tickets(ProjectView, ListAPIView[Ticket]):
    """The newest first."""

    serializer_class = TicketSerializer
    filterset_class = TicketFilter

    def rows(self) -> QuerySet[Ticket]:
        return Ticket.objects.filter(project=self.project).prefetch_related("subjects").order_by("-id")


class TicketOfProblem(TriageView):
    serializer_class = TicketSerializer

    def get(self, request: Request, pk: int, **_: str) -> Response:
        """A problem's ticket."""
        problem = get_object_or_404(self.project.problems.all(), pk=pk)
        if ticket := tickets_of([problem.id]).get(problem.id):
            return Response(TicketSerializer(ticket).data)
        raise NotFound("This problem has no ticket.")

    @extend_schema(request=None, responses={200: TicketSerializer, 202: TicketSerializer})
    def post(self, request: Request, pk: int, **_: str) -> Response:
        """Have a ticket opened for a problem. If it has one already, the answer is 200 and that ticket."""
        problem = get_object_or_404(self.project.problems.all(), pk=pk)
        try:
            ticket, is_new = ask_for_ticket(self.project, [problem.id], self.actor)
        except NoTicketError as error:
            raise TicketRefusedError(str(error)) from error
        return Response(TicketSerializer(ticket).data, 202 if is_new else 200)
