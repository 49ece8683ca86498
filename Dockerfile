# Reins for a machine with NVIDIA GPUs. docs/machines.md says how to build and run it.
FROM node:22-bookworm-slim AS build
WORKDIR /opt/reins
COPY package.json package-lock.json ./
RUN npm ci --ignore-scripts --no-audit --no-fund
COPY . .
RUN npm run -s build && npm prune --omit=dev --ignore-scripts --no-audit --no-fund

FROM nvidia/cuda:13.0.1-cudnn-runtime-ubuntu24.04
# Triton compiles a module with gcc and Python's headers. Ubuntu drops old versions from its archive, so pins would break the build.
# hadolint ignore=DL3008
RUN apt-get update \
  && apt-get install -y --no-install-recommends bubblewrap ca-certificates git nano tini \
    gcc libc6-dev python3 python3-dev python3-pip python3-venv \
  && rm -rf /var/lib/apt/lists/*
COPY --from=build /usr/local/bin/node /usr/local/bin/
COPY --from=build /usr/local/lib/node_modules/npm /usr/local/lib/node_modules/npm
COPY --from=build /opt/reins /opt/reins

# Give your own id, so that what it writes in /project is yours. Ubuntu's stock user holds 1000.
ARG USER_ID=1000
RUN chmod +x /opt/reins/dist/reins.js \
  && ln -s /opt/reins/dist/reins.js /usr/local/bin/reins \
  && ln -s /usr/local/lib/node_modules/npm/bin/npm-cli.js /usr/local/bin/npm \
  && userdel --remove ubuntu \
  && useradd --no-log-init --non-unique --create-home --uid "${USER_ID}" reins \
  && install -d -o reins -g reins /project /home/reins/.cache
USER ${USER_ID}
ENV HOME=/home/reins REINS_HOME=/home/reins/engines LANG=C.UTF-8 EDITOR=nano
WORKDIR /project

RUN reins engine install onnx-cuda
# --build-arg TRL=yes adds PyTorch and TRL, which take several gigabytes.
ARG TRL=no
RUN if [ "${TRL}" = yes ]; then reins engine install trl; fi

# Runs are detached processes that end with the container, so it stays up and is entered with `docker exec`.
ENTRYPOINT ["tini", "--"]
CMD ["sleep", "infinity"]
