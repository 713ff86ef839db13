# From the root of the checkout: docker build --file deploy/Dockerfile --tag streamnb:0.1.0 .

FROM python:3.14-slim-trixie AS base
ENV PATH=/opt/streamnb/bin:$PATH \
    NUMBA_CACHE_DIR=/opt/streamnb/kernels \
    NUMBA_CPU_FEATURES=""

# Compiled kernels serve only the processor that they name. Naming a family, and not the builder's own,
# lets every node use them. x86-64-v3 needs AVX2; for older machines pass --build-arg X86_CPU=x86-64-v2.
FROM base AS amd64
ARG X86_CPU=x86-64-v3
ENV NUMBA_CPU_NAME=$X86_CPU

FROM base AS arm64
ENV NUMBA_CPU_NAME=generic

# hadolint ignore=DL3006
FROM ${TARGETARCH} AS build
WORKDIR /source
COPY . .
RUN python -m venv /opt/streamnb \
    && pip install --no-cache-dir --constraint constraints.txt ".[fast]" \
    && python deploy/compile_kernels.py \
    && chmod -R a+rX /opt/streamnb

# hadolint ignore=DL3006
FROM ${TARGETARCH}
COPY --from=build /opt/streamnb /opt/streamnb
RUN useradd --uid 10001 --user-group --no-create-home --no-log-init streamnb \
    && install --directory --owner streamnb --group streamnb --mode 700 /var/lib/streamnb \
    && install -D --mode 644 /dev/null /etc/streamnb/streamnb.toml
ENV STREAMNB_HTTP__HOST=0.0.0.0 \
    STREAMNB_CONSOLE__HOST=0.0.0.0 \
    STREAMNB_CONSOLE__DIRECTORY=/var/lib/streamnb/console
USER 10001:10001
WORKDIR /var/lib/streamnb
EXPOSE 9464 8400
ENTRYPOINT ["streamnb", "--config", "/etc/streamnb/streamnb.toml"]
CMD ["run"]
