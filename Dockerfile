FROM python:3.11-slim AS build
WORKDIR /opt/source
COPY requirements.txt ./
RUN python3 -m venv /opt/queuelens \
    && /opt/queuelens/bin/pip install --no-cache-dir --no-deps --requirement requirements.txt
COPY . ./
RUN /opt/queuelens/bin/pip install --no-cache-dir --no-deps . \
    && /opt/queuelens/bin/pip check

FROM python:3.11-slim
COPY --from=build /opt/queuelens /opt/queuelens
ENV PATH=/opt/queuelens/bin:$PATH
# A number, so that the kubelet can verify runAsNonRoot.
USER 65532:65532
EXPOSE 8501
ENTRYPOINT ["queuelens"]
CMD ["serve", "--host", "0.0.0.0"]
