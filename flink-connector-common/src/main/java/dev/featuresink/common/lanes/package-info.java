/**
 * Reads a table in an order that can be trusted, for event time and for changelogs.
 *
 * <p>A plain scan hands out splits to whichever reader asks. No reader then knows which times are
 * still to come, and two changes of one key can overtake each other. Here each reader instead has a
 * fixed share of all rows, present and future, and follows the table by itself:
 *
 * <ul>
 *   <li>A <i>lane</i> is such a share. It is a Flink split that lasts as long as the source, like a
 *       Kafka partition. The first start makes one lane for each reader.
 *   <li>A <i>step</i> leads from one state of the table to a later one. A lane takes its steps in
 *       order, and a <i>cursor</i> says at which step it stands.
 *   <li>A <i>piece</i> is a small part of the rows that a step adds. In event time, a lane first
 *       reads the times of all pieces that it has found, and then emits each step's pieces earliest
 *       first. Its watermark stays below the earliest time in any piece that is left.
 * </ul>
 */
@NullMarked
package dev.featuresink.common.lanes;

import org.jspecify.annotations.NullMarked;
