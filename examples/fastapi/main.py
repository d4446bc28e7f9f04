"""A FastAPI app with Osyflow inside it. The workflow's worker runs in this process, so there is nothing else to start.

    pip install fastapi
    uvicorn main:site --app-dir examples/fastapi

Its own routes act as the system and have no sign-in. A real site would put its own in front of them.
"""

from contextlib import asynccontextmanager, closing
from pathlib import Path
from uuid import UUID

import externs
from fastapi import FastAPI, Request
from fastapi.responses import JSONResponse
from pydantic import BaseModel

import osyflow

STATUSES = {osyflow.ValidationException: 422, osyflow.NotFoundException: 404, osyflow.ConflictException: 409}


@asynccontextmanager
async def lifespan(site):
    """The database is OSY_DB, or .osy/app.db beside this file."""
    functions = {"Screen": externs.Screen, "Summarise": externs.Summarise}
    with osyflow.open(Path(__file__).parent, externs=functions) as app, closing(app.asgi()) as api:
        site.mount("/osy", api)
        yield {"app": app}


def refuse(request, error):
    return JSONResponse({"detail": str(error)}, STATUSES[type(error)])


site = FastAPI(lifespan=lifespan, exception_handlers=dict.fromkeys(STATUSES, refuse))


class Submission(BaseModel):
    title: str
    text: str


def shown(article):
    return {"id": article.Id, "status": article.Status, "summary": article.Summary, "concern": article.Concern}


@site.post("/articles", status_code=202)
async def submit(submission: Submission, request: Request):
    """The article is on disk when this answers, and will be checked even if the process dies."""
    return shown(await request.state.app.acall("Submit", title=submission.title, text=submission.text))


# The other methods block, so these routes are plain functions, which FastAPI runs on threads.


@site.get("/articles/{article_id}")
def read(article_id: UUID, request: Request):
    return shown(request.state.app.get("Article", article_id))


@site.post("/articles/{article_id}/review")
def review(article_id: UUID, publish: bool, request: Request):
    article = request.state.app.get("Article", article_id)
    return shown(request.state.app.raise_event(article, "Review", publish=publish))
