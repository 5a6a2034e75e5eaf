#include "pg/load/command.h"

#include "access/xact.h"
#include "catalog/namespace.h"
#include "catalog/pg_proc.h"
#include "catalog/pg_type_d.h"
#include "nodes/makefuncs.h"
#include "utils/builtins.h"
#include "utils/syscache.h"

#include "pg/bridge/host.h"
#include "pg/bridge/observers.h"
#include "pg/compat/plan.h"
#include "pg/load/copy.h"
#include "pg/tam/options.h"

/* Any other library's hook might audit or forbid the statement, so must get it as it is. */
static bool is_only_observed;

/* The COPY whose stand-in is on its way through the observers' hooks. */
static const HoloUtilityCall *awaited;

void holo_copy_command_init(ProcessUtility_hook_type next)
{
    is_only_observed = holo_follows_only_observers();
    if (next != standard_ProcessUtility && !is_only_observed)
        ereport(WARNING, errmsg("COPY into holo tables will be no faster than into heap tables"),
                errdetail("A library that was loaded before holo must see every statement."),
                errhint("List holo first in \"shared_preload_libraries\"."));
}

static void run_unhooked(HoloUtilityCall call)
{
    ParseState *pstate = make_parsestate(NULL);
    pstate->p_sourcetext = call.text;
    pstate->p_queryEnv = call.environment;

    uint64 processed;
    if (!holo_copy_from(pstate, copyObjectImpl(call.planned->utilityStmt), &processed)) {
        call.next = standard_ProcessUtility;
        holo_pass_on(&call);
        return;
    }
    if (call.completion != NULL)
        SetQueryCompletion(call.completion, CMDTAG_COPY, processed);
    CommandCounterIncrement();
}

HOLO_SQL_FUNCTION(holo_sql_resume_copy);
Datum holo_sql_resume_copy(PG_FUNCTION_ARGS)
{
    const HoloUtilityCall *call = awaited;
    if (call == NULL)
        ereport(ERROR, (errcode(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE),
                        errmsg("holo.resume_copy is only for holo's own use")));
    awaited = NULL;
    run_unhooked(*call);
    PG_RETURN_VOID();
}

/* InvalidOid in a database without the extension. */
static Oid find_resumption(void)
{
    Oid function =
        GetSysCacheOid3(PROCNAMEARGSNSP, Anum_pg_proc_oid, CStringGetDatum("resume_copy"),
                        PointerGetDatum(buildoidvector(NULL, 0)),
                        ObjectIdGetDatum(get_namespace_oid("holo", true)));
    return OidIsValid(holo_access_method()) && OidIsValid(function) &&
                   holo_may_call(function) == ACLCHECK_OK
               ? function
               : InvalidOid;
}

/* Observers get a CALL with the COPY's text and id, and so time it and count its rows. */
static void run_observed(const HoloUtilityCall *call, Oid resumption)
{
    CallStmt *stand_in = makeNode(CallStmt);
    stand_in->funcexpr =
        makeFuncExpr(resumption, VOIDOID, NIL, InvalidOid, InvalidOid, COERCE_EXPLICIT_CALL);
    PlannedStmt planned = *call->planned;
    planned.utilityStmt = (Node *)stand_in;
    HoloUtilityCall observed = *call;
    observed.planned = &planned;
    awaited = call;
    PG_TRY();
    {
        holo_pass_on(&observed);
    }
    PG_FINALLY();
    {
        awaited = NULL;
    }
    PG_END_TRY();
}

void holo_run_copy_from(const HoloUtilityCall *call)
{
    if (call->next == standard_ProcessUtility) {
        run_unhooked(*call);
        return;
    }
    Oid resumption = is_only_observed ? find_resumption() : InvalidOid;
    if (OidIsValid(resumption)) {
        run_observed(call, resumption);
        return;
    }
    holo_refuse_hidden_upsert((CopyStmt *)call->planned->utilityStmt);
    holo_pass_on(call);
}
