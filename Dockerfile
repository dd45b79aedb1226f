FROM python:3.13-slim
COPY pyproject.toml README.md LICENSE v[0-9][0-9]_*.py /source/
COPY further /source/further
COPY mini_agent /source/mini_agent
RUN pip install --no-cache-dir "/source[durable,mcp]" \
    && useradd --create-home --uid 1000 agent \
    && install -d -o agent -m 700 /data
USER agent
WORKDIR /home/agent
ENV AGENT_HOME=/data
VOLUME /data
EXPOSE 8000
ENTRYPOINT ["mini-agent"]
CMD ["serve", "--host", "0.0.0.0"]
