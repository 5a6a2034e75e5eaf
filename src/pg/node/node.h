/* The Custom Scan nodes that run the vector engine. */
#pragma once

void holo_node_init(void);
