/* Making equal subtrees one node, so that they are computed once. */
#include "pg/translate/translator.h"

#include "core/base/hash.h"

typedef struct HoloKnownNode {
    HoloRecipe recipe;
    uint64 hash;
    const HoloExpr *node;
    struct HoloKnownNode *next;
} HoloKnownNode;

static HoloBytes bits_of(const HoloExpr *constant)
{
    const HoloVector *vector = &constant->constant;
    return vector->type == HOLO_BYTES ? vector->bytes[0]
                                      : (HoloBytes){vector->values, sizeof(int64)};
}

static uint64 hash_recipe(const HoloRecipe *recipe)
{
    uint64 hash = (uint64)recipe->kind << 32 | recipe->detail;
    if (recipe->constant != NULL)
        hash = holo_hash_bytes(bits_of(recipe->constant).data, bits_of(recipe->constant).length);
    for (uint32 i = 0; i < recipe->argument_count; i++)
        hash = holo_hash_word(hash) + (uintptr_t)recipe->arguments[i];
    return holo_hash_word(hash);
}

static bool are_same(const HoloRecipe *a, const HoloRecipe *b)
{
    if (a->kind != b->kind || a->type != b->type || a->detail != b->detail ||
        a->collation != b->collation || a->argument_count != b->argument_count)
        return false;
    if (a->constant != NULL)
        return a->constant->constant.nulls == b->constant->constant.nulls &&
               holo_bytes_equal(bits_of(a->constant), bits_of(b->constant));
    for (uint32 i = 0; i < a->argument_count; i++)
        if (a->arguments[i] != b->arguments[i])
            return false;
    return equal(a->source, b->source);
}

static void grow(HoloTranslator *translator)
{
    uint32 capacity = Max(16, 4 * translator->known_capacity);
    HoloKnownNode **buckets = HOLO_ZEROS(translator->arena, HoloKnownNode *, capacity);
    for (uint32 i = 0; i < translator->known_capacity; i++) {
        for (HoloKnownNode *known = translator->known[i], *next; known != NULL; known = next) {
            next = known->next;
            known->next = buckets[known->hash & (capacity - 1)];
            buckets[known->hash & (capacity - 1)] = known;
        }
    }
    translator->known = buckets;
    translator->known_capacity = capacity;
}

const HoloExpr **holo_known_node(HoloTranslator *translator, const HoloRecipe *recipe)
{
    if (translator->known_count >= translator->known_capacity)
        grow(translator);
    uint64 hash = hash_recipe(recipe);
    HoloKnownNode **bucket = &translator->known[hash & (translator->known_capacity - 1)];
    for (HoloKnownNode *known = *bucket; known != NULL; known = known->next)
        if (known->hash == hash && are_same(&known->recipe, recipe))
            return &known->node;

    HoloKnownNode *known = HOLO_NEW(translator->arena, HoloKnownNode);
    const HoloExpr **arguments =
        HOLO_ARRAY(translator->arena, const HoloExpr *, recipe->argument_count);
    for (uint32 i = 0; i < recipe->argument_count; i++)
        arguments[i] = recipe->arguments[i];
    *known = (HoloKnownNode){*recipe, hash, NULL, *bucket};
    known->recipe.arguments = arguments;
    *bucket = known;
    translator->known_count++;
    return &known->node;
}
