use super::prelude::*;
use crate::access::{Admin, Caller, Principal, Right};
use crate::precondition::Precondition;
use crate::records::types::{self, Declaration, FieldRules, RecordType, Schema};

pub(super) fn routes() -> OpenApiRouter<App> {
    OpenApiRouter::new().routes(routes!(list_record_types)).routes(routes!(get_field_rules)).routes(routes!(
        declare_record_type,
        get_record_type,
        delete_record_type
    ))
}

/// List the declared record types
#[utoipa::path(get, path = "/v1/record-types", tag = "Record types", params(Paging),
    responses((status = 200, description = "The types.", body = Page<RecordType>)))]
async fn list_record_types(
    app: State<App>,
    principal: Principal,
    Query(paging): Query<Paging>,
) -> Result<Json<Page<RecordType>>> {
    principal.require_key()?;
    app.db.read(move |tx| types::list(tx, &paging)).await.map(Json)
}

/// Declare a record type
///
/// For every tenant. A declared type takes only its fields, and each field only what its rules allow.
#[utoipa::path(put, path = "/v1/record-types/{type}", tag = "Record types", request_body = Declaration,
    responses((status = 200, description = "The type, with `accept` as it was understood.", body = RecordType)))]
async fn declare_record_type(
    app: State<App>,
    admin: Admin,
    segments: Segments,
    precondition: Precondition,
    JsonBody(declaration): JsonBody<Declaration>,
) -> Result<Json<RecordType>> {
    let name = segments.text("type")?;
    app.db.write(move |tx| types::declare(tx, &admin, name, &precondition, declaration)).await.map(Json)
}

/// Read a record type
#[utoipa::path(get, path = "/v1/record-types/{type}", tag = "Record types",
    responses((status = 200, description = "The type.", body = RecordType)))]
async fn get_record_type(
    app: State<App>,
    principal: Principal,
    segments: Segments,
) -> Result<Json<RecordType>> {
    principal.require_key()?;
    app.db.read(move |tx| types::get(tx, segments.text("type")?)).await.map(Json)
}

/// Remove a record type's declaration
///
/// Its records stay, and take any field and any content again.
#[utoipa::path(delete, path = "/v1/record-types/{type}", tag = "Record types", responses((status = 204, description = "Done.")))]
async fn delete_record_type(app: State<App>, admin: Admin, segments: Segments) -> Result<Removed> {
    app.db.write(move |tx| types::undeclare(tx, &admin, &segments.text("type")?)).await.map(Removed::from)
}

/// Read a field's rules
///
/// For a form, before its user picks files. Whoever may stage a file could learn them by trying.
#[utoipa::path(get, path = "/v1/tenants/{tenant}/rules/{type}/{field}", tag = "Record types",
    responses((status = 200, description = "The rules. An undeclared type has none.", body = FieldRules)))]
async fn get_field_rules(app: State<App>, caller: Caller, segments: Segments) -> Result<Json<FieldRules>> {
    caller.require_somewhere(Right::Add)?;
    let (kind, field) = (segments.text("type")?, segments.text("field")?);
    app.db.read(move |tx| Schema::load(tx, &kind)?.rules(&field)).await.map(Json)
}
