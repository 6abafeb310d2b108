import type { IExecuteFunctions, INodeExecutionData, INodeType, INodeTypeDescription } from 'n8n-workflow';

export class Throttle implements INodeType {
  description: INodeTypeDescription = {
    displayName: 'Throttle',
    name: 'throttle',
    icon: 'file:throttle.svg',
    group: ['transform'],
    version: 1,
    description: 'Let a set number of executions or items through per interval',
    subtitle:
      '={{ $parameter.executions + " per " + ($parameter.interval == 1 ? $parameter.unit.slice(0, -1) : $parameter.interval + " " + $parameter.unit) }}',
    defaults: { name: 'Throttle' },
    codex: {
      categories: ['Core Nodes'],
      subcategories: { 'Core Nodes': ['Flow'] },
      alias: ['Headway', 'rate limit', 'cooldown', 'pace', '429'],
    },
    inputs: ['main'],
    outputs: ['main', 'main'],
    outputNames: ['allow', 'block'],
    hints: [
      {
        message: 'Items leave as their turns come, so the nodes after this one run several times',
        displayCondition: '={{ $parameter.options.count === "items" && $parameter.options.overLimit === "wait" }}',
        location: 'outputPane',
        whenToDisplay: 'always',
      },
    ],
    properties: [
      {
        displayName: 'Interval',
        name: 'interval',
        type: 'number',
        default: 10,
        typeOptions: { minValue: 0 },
        // On a phone, n8n cuts the label of a number down to one letter. A hint stays whole.
        hint: 'The length of time that the limit applies to',
      },
      {
        displayName: 'Interval Unit',
        name: 'unit',
        type: 'options',
        default: 'seconds',
        options: [
          { name: 'Seconds', value: 'seconds' },
          { name: 'Minutes', value: 'minutes' },
          { name: 'Hours', value: 'hours' },
          { name: 'Days', value: 'days' },
        ],
      },
      {
        displayName: 'Executions per Interval',
        name: 'executions',
        type: 'number',
        default: 1,
        typeOptions: { minValue: 1, numberPrecision: 0 },
        hint: 'How many may pass in any one interval. Test runs count too.',
      },
      {
        displayName: 'Options',
        name: 'options',
        type: 'collection',
        placeholder: 'Add option',
        default: {},
        options: [
          {
            displayName: 'Count',
            name: 'count',
            type: 'options',
            noDataExpression: true,
            default: 'executions',
            options: [
              { name: 'Executions', value: 'executions', description: 'All input items count as one, and go one way' },
              { name: 'Items', value: 'items', description: 'Each item counts as one, and goes its own way' },
            ],
          },
          {
            displayName: 'Key',
            name: 'key',
            type: 'string',
            default: '',
            placeholder: 'e.g. {{ $json.customerId }}',
            description: 'Each value has a limit of its own. When executions are counted, the first item gives it.',
          },
          {
            displayName: 'Over the Limit',
            name: 'overLimit',
            type: 'options',
            noDataExpression: true,
            default: 'block',
            options: [
              { name: 'Block', value: 'block', description: 'Send the items to the block output' },
              { name: 'Wait', value: 'wait', description: 'Send everything to the allow output, at even gaps' },
            ],
          },
          {
            displayName: 'Shared Name',
            name: 'sharedName',
            type: 'string',
            default: '',
            placeholder: 'e.g. customer emails',
            description: 'Throttle nodes with the same name and interval share one count, in any workflow',
          },
        ],
      },
    ],
  };

  async execute(this: IExecuteFunctions): Promise<INodeExecutionData[][] | null> {
    const { throttle } = await import('./throttle');
    return throttle(this);
  }
}
