#include "pg/load/copy.h"

bool holo_copy_from(ParseState *pstate, const CopyStmt *statement, uint64 *processed)
{
    return false;
}
