import type { DynamoDBStreamEvent } from "aws-lambda";
import { type Image, itemOf } from "../aws/attributes.ts";
import type { Item } from "../ports/table.ts";

export type ItemChange = Readonly<{ before: Item | undefined; after: Item }>;

export function changesOf({ Records }: DynamoDBStreamEvent): ItemChange[] {
  return Records.flatMap(({ dynamodb: { OldImage, NewImage } = {} }) =>
    NewImage ? [{ before: OldImage && itemOf(OldImage as Image), after: itemOf(NewImage as Image) }] : [],
  );
}
