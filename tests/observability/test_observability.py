import json
import os
import subprocess
import sys
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path

from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import ExportTraceServiceRequest
from prometheus_client.parser import text_string_to_metric_families

from osyflow.observability.metrics import Metrics
from tests.operations import depot

PROGRAM = depot.PROGRAM


def scrape(metrics):
    families = text_string_to_metric_families(metrics.render().decode())
    return {(each.name, *each.labels.values()): each.value for family in families for each in family.samples}


def test_metrics_count_runs_faults_steps_and_due_jobs(bench):
    app = bench.open()
    metrics = Metrics(app)
    for name in ("a", "b", "fragile"):
        last = app.create("Parcel", Name=name)
    app.raise_event(app.find("Parcel")[0], "Send")
    app.call("Announce", name="x")
    found = scrape(metrics)
    assert found["osy_runs", "New", "Running", "Shipping"] == found["osy_runs", "Sent", "Succeeded", "Shipping"] == 1
    assert found["osy_runs", "Packing", "Running", "Shipping"] == 0
    assert (found["osy_faults_total", "Shipping"], found["osy_faults_total", "Collecting"]) == (1, 0)
    assert found["osy_step_seconds_count", "start", "Shipping"] == 3
    assert (found["osy_jobs_due",], found["osy_oldest_due_job_age_seconds",] > 0) == (1, True)
    metrics.close()
    app.terminate(last)
    assert ("osy_step_seconds_count", "stop", "Shipping") not in scrape(metrics)


def test_a_scrape_needs_nothing_of_the_engines_thread(bench):
    app = bench.open()
    metrics, release = Metrics(app), threading.Event()
    blocked = app.submit_work(lambda _: release.wait(30))
    assert scrape(metrics)["osy_database_up",] == 1
    assert not blocked.done()
    release.set()


def test_a_scrape_says_when_the_database_is_down(make_bench, own_postgres):
    metrics = Metrics(make_bench(own_postgres.url).open())
    own_postgres.stop()
    assert scrape(metrics)["osy_database_up",] == 0


def work(bench, *options, **environment):
    Path("rows.csv").write_text("Name\nfragile\n")
    assert bench.osy("import", "Parcel", "rows.csv")[0] == 0
    command = [sys.executable, "-m", "osyflow", "worker", "--until-idle", "--db", bench.url, *options]
    done = subprocess.run(command, capture_output=True, text=True, timeout=120, env=os.environ | environment)
    assert done.returncode == 0, done.stderr
    return f"Shipping:{bench.open().find('Parcel')[0].Id}", done.stderr


def test_json_logs_name_the_run_and_hold_no_secret(sqlite_bench):
    Path("externs.py").write_text("import logging, os\nlogging.error('%s', os.environ['OSY_SECRET_TOKEN'])\n")
    run, errors = work(sqlite_bench, "--log-format", "json", "--log-level", "debug")
    foreign, fault, step = map(json.loads, errors.splitlines())
    assert foreign["message"] == "[secret TOKEN]"
    assert (fault["level"], fault["run_id"], step["run_id"], step["kind"]) == ("error", run, run, "start")
    assert "s3cr" not in errors


def test_spans_reach_a_collector(sqlite_bench):
    received = []

    class Collector(BaseHTTPRequestHandler):
        def do_POST(self):
            received.append(self.rfile.read(int(self.headers["Content-Length"])))
            self.send_response(200)
            self.end_headers()

    with HTTPServer(("127.0.0.1", 0), Collector) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        endpoint = f"http://127.0.0.1:{server.server_port}"
        run, errors = work(sqlite_bench, "--trace", OTEL_EXPORTER_OTLP_ENDPOINT=endpoint, NO_PROXY="127.0.0.1")
        server.shutdown()
    [span] = ExportTraceServiceRequest.FromString(received[0]).resource_spans[0].scope_spans[0].spans
    assert (span.name, span.attributes[0].value.string_value) == ("Shipping start", run)
    assert span.status.message.endswith("[secret Token]")
    assert f"ERROR [{run}] a step failed" in errors
