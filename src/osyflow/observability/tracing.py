"""An OpenTelemetry span for each step. It needs the extra `otel`."""

from typing import TYPE_CHECKING

from opentelemetry import trace
from opentelemetry.context import Context
lazy from opentelemetry.exporter.otlp.proto.http.trace_exporter import OTLPSpanExporter
lazy from opentelemetry.sdk.resources import SERVICE_NAME, OTELResourceDetector, Resource
lazy from opentelemetry.sdk.trace import TracerProvider
lazy from opentelemetry.sdk.trace.export import BatchSpanProcessor

from osyflow.observability.logs import run_id

if TYPE_CHECKING:
    from osyflow.engine.engine import StepListener
    from osyflow.engine.records import RunKey


def span_maker(provider: trace.TracerProvider | None = None) -> StepListener:
    """A step listener. `provider`, or the global one, gets the spans on the engine's thread, so it must batch them."""
    tracer = trace.get_tracer("osyflow", tracer_provider=provider)

    def record(key: RunKey, kind: str, began_at: int, seconds: float, error: str | None) -> None:
        began = began_at * 1000
        attributes = {"osy.run_id": run_id(key), "osy.workflow": key[1], "osy.row_id": key[0], "osy.step.kind": kind}
        span = tracer.start_span(f"{key[1]} {kind}", Context(), attributes=attributes, start_time=began)
        if error is not None:
            span.set_status(trace.StatusCode.ERROR, error)
        span.end(began + round(max(seconds, 0) * 1e9))

    return record


def otlp_provider(service: str) -> trace.TracerProvider:
    """Sends spans by OTLP over HTTP, as the standard `OTEL_*` variables say. What is left is sent at exit."""
    resource = Resource.create({SERVICE_NAME: service or "osyflow"}).merge(OTELResourceDetector().detect())
    provider = TracerProvider(resource=resource)
    provider.add_span_processor(BatchSpanProcessor(OTLPSpanExporter()))
    return provider
