/* A utility hook's arguments, on their way to the next hook. */
#pragma once

#include "postgres.h"

#include "tcop/utility.h"

typedef struct HoloUtilityCall {
    ProcessUtility_hook_type next;
    PlannedStmt *planned;
    const char *text;
    bool read_only_tree;
    ProcessUtilityContext context;
    ParamListInfo params;
    QueryEnvironment *environment;
    DestReceiver *dest;
    QueryCompletion *completion;
} HoloUtilityCall;

static inline void holo_pass_on(const HoloUtilityCall *call)
{
    call->next(call->planned, call->text, call->read_only_tree, call->context, call->params,
               call->environment, call->dest, call->completion);
}

/* The statement, or a copy that takes its place if it must not be changed. */
static inline Node *holo_writable_statement(HoloUtilityCall *call)
{
    if (call->read_only_tree)
        call->planned = copyObjectImpl(call->planned);
    call->read_only_tree = false;
    return call->planned->utilityStmt;
}
