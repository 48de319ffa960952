# From the repository's root: docker build --file deploy/Dockerfile --tag gate:0.1.0 .
FROM python:3.13-slim AS build
WORKDIR /source
COPY pyproject.toml requirements.lock README.md LICENSE ./
COPY gate gate
COPY rules rules
RUN python -m venv /opt/gate \
    && /opt/gate/bin/pip install --no-cache-dir --constraint requirements.lock ".[registry,msk]"

FROM python:3.13-slim
COPY --from=build /opt/gate /opt/gate
RUN useradd --uid 10001 --home-dir /var/lib/gate --create-home gate
ENV PATH=/opt/gate/bin:$PATH
WORKDIR /var/lib/gate
USER 10001
ENTRYPOINT ["gate"]
CMD ["--help"]
