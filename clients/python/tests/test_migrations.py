"""Each change is made as `makemigrations` would write it, and is run forwards and backwards."""

import pytest
from attache.django import FileField, FilesField
from django.core.exceptions import ValidationError
from django.db import DatabaseError, connection, models
from django.db.migrations.autodetector import MigrationAutodetector
from django.db.migrations.questioner import MigrationQuestioner
from django.db.migrations.state import ModelState, ProjectState
from samples import attached, pdf, pdf_bytes, png


def design(model="Paper", table=None, key=models.AutoField, **changes):
    fields = {
        "id": key(primary_key=True),
        "team": models.ForeignKey("office.Team", models.CASCADE),
        "pdf": FileField(tenant="team", accept=[".pdf"], blank=True),
    } | changes
    state = ProjectState()
    state.add_model(ModelState("office", "Team", [("id", key(primary_key=True))]))
    if model:
        listed = [(name, field) for name, field in fields.items() if field]
        state.add_model(ModelState("office", model, listed, {"db_table": table} if table else {}))
    return state


class Step:
    def __init__(self, before, after):
        questioner = MigrationQuestioner({"ask_rename": True, "ask_rename_model": True, "ask_initial": True})
        (self.migration,) = MigrationAutodetector(before, after, questioner)._detect_changes()["office"]
        self.before = before

    def forwards(self):
        with connection.schema_editor() as editor:
            return self.migration.apply(self.before.clone(), editor)

    def backwards(self):
        with connection.schema_editor() as editor:
            self.migration.unapply(self.before.clone(), editor)
        return self.before


def rows(state):
    return next(model for model in state.apps.get_models() if model.__name__ != "Team").objects


@pytest.fixture
def first(transactional_db):
    """One row, with one file."""
    state = Step(ProjectState(), design()).forwards()
    rows(state).create(id=1, team=state.apps.get_model("office.Team").objects.create(id=1), pdf=pdf())
    yield state
    with connection.cursor() as cursor:
        for table in connection.introspection.table_names():
            if table.startswith("office_"):
                cursor.execute(
                    "SELECT attache.untrack(%s, column_name, true) FROM attache.names(%s)", [table] * 2
                )
                cursor.execute(f"DROP TABLE {table} CASCADE")


def same_pdf(**options):
    return FileField(**{"tenant": "team", "accept": [".pdf"], "blank": True} | options)


@pytest.mark.parametrize(
    ("after", "field"),
    [
        pytest.param(design(pdf=None, scan=same_pdf()), "scan", id="rename the field"),
        pytest.param(design(pdf=same_pdf(db_column="other")), "pdf", id="rename the column"),
        pytest.param(design("Letter"), "pdf", id="rename the model"),
        pytest.param(design(table="office_other"), "pdf", id="rename the table"),
        pytest.param(design(key=models.BigAutoField), "pdf", id="widen both keys"),
        pytest.param(design(pdf=same_pdf(null=False)), "pdf", id="require it"),
        pytest.param(design(pdf=same_pdf(help_text="Signed")), "pdf", id="describe it"),
        pytest.param(design(more=FilesField(tenant="team")), "pdf", id="add a field"),
        pytest.param(design(pdf=FilesField(tenant="team", accept=[".pdf"])), "pdf", id="allow many"),
        pytest.param(
            design(
                team=None, crew=models.ForeignKey("office.Team", models.CASCADE), pdf=same_pdf(tenant="crew")
            ),
            "pdf",
            id="rename the tenant",
        ),
    ],
)
def test_files_names_and_rules_survive(first, after, field):
    step = Step(first, after)
    for state, name in ((step.forwards, field), (step.backwards, "pdf")):
        row = rows(state()).get()
        is_many = row._meta.get_field(name).is_many
        file = getattr(row, name)[0] if is_many else getattr(row, name)
        assert (file.read(), file.details.record_type, file.details.field) == (
            pdf_bytes("a.pdf"),
            "office_paper",
            "pdf",
        )
        setattr(row, name, [png()] if is_many else png())
        with pytest.raises(ValidationError, match="image/png"):
            row.save()
        setattr(row, name, [pdf()] if is_many else pdf())
        row.save()
        assert attached() == ["a.pdf"]


@pytest.mark.parametrize("after", [design(pdf=None), design(None)], ids=["field", "model"])
def test_a_removal_detaches_the_files(first, after):
    step = Step(first, after)
    step.forwards()
    assert attached() == []
    row, _ = rows(step.backwards()).get_or_create(id=1, team_id=1)
    assert row.pdf is None
    row.pdf = pdf("b.pdf")
    row.save()
    assert attached() == ["b.pdf"]


def test_new_rules_hold_until_they_are_undone(first):
    step = Step(first, design(pdf=same_pdf(accept=["image/*"])))
    rows(step.forwards()).create(id=2, team_id=1, pdf=png())
    with pytest.raises(ValidationError, match="image/png"):
        rows(step.backwards()).create(id=3, team_id=1, pdf=png())
    assert attached() == ["a.pdf", "a.png"]


def test_a_change_that_would_cost_a_file_is_refused(first):
    step = Step(first, design(pdf=FilesField(tenant="team", accept=[".pdf"])))
    many = step.forwards()
    rows(many).get().pdf.add(pdf("b.pdf"))
    with pytest.raises(DatabaseError, match="file"):
        step.backwards()
    with pytest.raises(DatabaseError, match="tenant"):
        Step(many, design(pdf=FilesField(accept=[".pdf"]))).forwards()
    assert attached() == ["a.pdf", "b.pdf"]
