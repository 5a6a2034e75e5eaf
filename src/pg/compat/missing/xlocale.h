/* conda-forge's PostgreSQL headers include this, which glibc has folded into locale.h. */
#pragma once

#include <locale.h>
