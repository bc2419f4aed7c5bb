FROM python:3.13-slim-trixie AS build
RUN python -m venv /opt/lanewatch
COPY . /source
RUN /opt/lanewatch/bin/pip install --no-cache-dir --constraint /source/requirements.txt /source

FROM python:3.13-slim-trixie
# For `lanewatch backup` and `restore`; the major version matches the server's in compose.yaml.
RUN apt-get update && apt-get install --yes --no-install-recommends postgresql-client-17 \
    && rm -rf /var/lib/apt/lists/* && useradd --create-home lanewatch
COPY --from=build /opt/lanewatch /opt/lanewatch
ENV PATH=/opt/lanewatch/bin:$PATH PYTHONUNBUFFERED=1
USER lanewatch
WORKDIR /home/lanewatch
EXPOSE 8000
ENTRYPOINT ["lanewatch"]
CMD ["web", "--host", "0.0.0.0"]
