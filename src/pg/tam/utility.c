#include "pg/tam/utility.h"

#include "postgres.h"

#include "access/xact.h"
#include "tcop/utility.h"

#include "pg/load/copy.h"

static ProcessUtility_hook_type next_hook;

static void process_utility(PlannedStmt *planned, const char *text, bool read_only,
                            ProcessUtilityContext context, ParamListInfo params,
                            QueryEnvironment *environment, DestReceiver *dest,
                            QueryCompletion *completion)
{
    if (IsA(planned->utilityStmt, CopyStmt) && ((CopyStmt *)planned->utilityStmt)->is_from) {
        ParseState *pstate = make_parsestate(NULL);
        uint64 processed;

        pstate->p_sourcetext = text;
        pstate->p_queryEnv = environment;
        if (holo_copy_from(pstate, (CopyStmt *)copyObjectImpl(planned->utilityStmt), &processed)) {
            if (completion)
                SetQueryCompletion(completion, CMDTAG_COPY, processed);
            CommandCounterIncrement();
            return;
        }
    }
    next_hook(planned, text, read_only, context, params, environment, dest, completion);
}

void holo_utility_init(void)
{
    next_hook = ProcessUtility_hook ? ProcessUtility_hook : standard_ProcessUtility;
    ProcessUtility_hook = process_utility;
}
