#include "pg/bridge/options.h"

void holo_options_of(Relation relation, HoloOptions *options)
{
    options->cluster_count = 0;
}
